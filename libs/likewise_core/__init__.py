"""The mathematics of Likewise: arrays in and arrays out, with no I/O and no gRPC."""

"""Each module here adds its commands to the groups of `likewise_cli.groups`."""

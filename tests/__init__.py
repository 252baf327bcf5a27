from likewise_runtime.compute.cpus import limit_threads

# As the program does, and before any test imports NumPy.
limit_threads()

"""What topicbraid writes: models in HDF5, tables as TSV, and the atomic writes under both."""

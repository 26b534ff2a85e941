"""This machine: its GPU, its driver and NVIDIA's tools. The only importer of pynvml and cuda-python."""

"""Run a workload under a profiler."""

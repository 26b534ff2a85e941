# What `frx tune` tries on a training script. Those that help with a finding of the baseline go first.
version: 1
candidates:
  loader_workers:
    setting: num_workers
    values: [2, 4, "clamp(host.cpus, 2, 16)"]
    when: value > now.num_workers and not loader.iterable
    helps: [input_bound, underutilized_gpu]
    safe: true
  persistent_workers:
    setting: persistent_workers
    values: [true]
    # Workers restart with each epoch, so a trial sees the gain only if one ends in it.
    when: now.num_workers > 0 and not loader.iterable and loader.epoch_steps < trial.steps
    helps: [input_bound]
    safe: true
  pinned_batches:
    setting: pin_memory
    values: [true]
    when: job.uses_gpu and known(now.pin_memory)
    helps: [copy_bound, input_bound]
    safe: true
  prefetch:
    setting: prefetch_factor
    values: [2 * now.prefetch_factor]
    when: now.num_workers > 0
    helps: [input_bound]
    safe: true
  threads:
    setting: threads
    values: [1, floor(host.cpus / 2), host.cpus]
    when: value >= 1
    helps: [host_bound, input_bound]
    safe: true
  cudnn_autotuning:
    setting: cudnn_benchmark
    values: [true]
    when: job.uses_gpu and job.convolutions and not job.deterministic
    helps: [gpu_bound]
    safe: true
  expandable_segments:
    setting: allocator
    values: ["expandable_segments:True"]
    when: job.uses_gpu
    helps: [memory_pressure, shape_instability, host_bound]
    safe: true
  compile:
    setting: compile
    values: [default]
    when: job.models and not job.compiled
    helps: [launch_bound, host_bound, gpu_bound]
    safe: true
  tf32:
    setting: matmul_precision
    values: [high]
    when: gpu.cc >= 8 and now.matmul_precision == "highest"
    helps: [tensor_core_underutilized, gpu_bound]
    safe: false
  autocast:
    setting: autocast
    values: [bfloat16]
    when: job.models and now.autocast == "off" and (gpu.cc >= 8 or not job.uses_gpu)
    helps: [tensor_core_underutilized, gpu_bound, memory_pressure]
    safe: false
  cuda_graphs:
    setting: compile
    values: [reduce-overhead]
    when: job.uses_gpu and job.models and not job.compiled
    helps: [launch_bound, host_bound]
    safe: false
  compile_autotuning:
    setting: compile
    values: [max-autotune-no-cudagraphs]
    when: job.uses_gpu and job.models and not job.compiled
    helps: [gpu_bound]
    safe: false
  batch_size:
    setting: batch_size
    values: [2 * now.batch_size]
    helps: [launch_bound, host_bound, underutilized_gpu]
    safe: false

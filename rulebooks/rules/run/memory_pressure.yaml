version: 1
id: memory_pressure
title: GPU memory is nearly full
detect:
  trace:
    when: timeline.memory > limit.memory_full
    evidence: [timeline.memory, idle.allocation]
    message: >-
      Tensors take up to {{ timeline.memory | percent }} of the memory.
  telemetry:
    when: health.memory > limit.memory_full
    evidence: [health.memory]
    message: >-
      Up to {{ health.memory | percent }} of the memory is in use.
why: >-
  Near the limit, the allocator frees and reallocates its cache, which waits for the GPU, and a slightly larger batch
  ends the run.
unless: >-
  The driver counts what an allocator has cached as used, and inference servers fill the memory on purpose.
actions:
  - do: >-
      Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.
    effort: low
    risk: safe
  - do: >-
      Keep less: activation checkpointing, a smaller batch with accumulation, or sharded optimizer state.
    effort: medium
    risk: numerics
validate:
  - {fact: timeline.memory, below: limit.memory_full}
  - {fact: health.memory, below: limit.memory_full}
tests:
  - {name: nearly full, given: {health.memory: 0.98}, expect: {status: measured}}
  - {name: half full, given: {timeline.memory: 0.5}, expect: {status: quiet}}
  - {name: not recorded, given: {}, expect: {status: unknown}}

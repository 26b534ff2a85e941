# The base limits for timelines and telemetry.
version: 1
architecture: base
limits:
  run_loss:
    value: 0.1
    unit: ratio
    why: Profiling itself adds a few percent of idle time, spread over every cause.
  gpu_busy:
    value: 0.76
    unit: ratio
    why: Within a worthwhile saving of what tuned loops reach.
  gpu_attainable:
    value: 0.9
    unit: ratio
    why: Tuned eager loops keep the GPU about this busy; gaps between kernels and at step edges take the rest.
  launch_gap:
    value: 0.00025
    unit: s
    read_by: timelines
    why: Even under a profiler, an operator reaches its launch sooner. A longer gap holds other work.
  sync_recovery:
    value: 0.0001
    unit: s
    read_by: timelines
    why: The time from a wait's end to the next kernel on an empty queue, with nothing else to do.
  slow_call:
    value: 0.001
    unit: s
    read_by: timelines
    why: An API call that waits for nothing takes microseconds, unless it loads a module or creates a context.
  slow_allocation:
    value: 0.01
    unit: s
    read_by: timelines
    why: cudaMalloc and cudaFree take a few milliseconds at most, unless a library starts up inside them.
  warm_up_ratio:
    value: 1.5
    unit: number
    read_by: timelines
    why: Steps jitter by tens of percent. A first step that is slower than this is doing something once.
  straggler_share:
    value: 0.5
    unit: ratio
    why: Some rank is always last. A straggler is last for most of the waiting.
  shape_changes:
    value: 0.3
    unit: ratio
    why: The short last batch of an epoch changes the shape twice; this takes more than that.
  step_spread:
    value: 0.25
    unit: number
    why: Twice the jitter of steady steps.
  pause_ratio:
    value: 1.5
    unit: number
    read_by: timelines
    why: A step that takes this many times the median does something that the others do not.
  pause_deviations:
    value: 5
    unit: number
    read_by: timelines
    why: Where all steps jitter widely, a pause must stand out by this many deviations as well.
  memory_full:
    value: 0.92
    unit: ratio
    why: The context and fragmentation take several percent, so allocations begin to fail about here.
  low_clock:
    value: 0.7
    unit: ratio
    why: GPUs at their power cap run 10 to 25% below their top clock by design.
  low_utilization:
    value: 0.5
    unit: ratio
    why: Below this the GPU has no kernel for most of the time.
  least_samples:
    value: 5
    unit: count
    why: A sample covers up to a second, so a few may all fall on start-up.
  sm_fill:
    value: 0.25
    unit: ratio
    why: Small layers leave some SMs empty in every model. Below a quarter, the batch is the problem.
  fp32_products:
    value: 0.3
    unit: ratio
    why: At this share, even twice the speed is a worthwhile saving.
  unlike_launches:
    value: 3
    unit: number
    read_by: timelines
    why: Cold caches and base clocks under ncu explain less of a difference between a profile's time and a trace's.
  line_share:
    value: 0.05
    unit: ratio
    read_by: refine
    why: A line with less of a step is not worth a marker, or another round of refine.

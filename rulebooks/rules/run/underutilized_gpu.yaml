version: 1
id: underutilized_gpu
title: Most of the GPU goes unused
supersedes: [gpu_bound]
detect:
  trace:
    when: timeline.compute > 0.5 and timeline.sm_fill < limit.sm_fill
    evidence: [timeline.compute, timeline.sm_fill]
    message: >-
      Kernels run for {{ timeline.compute | percent }} of the time, but their grids can occupy only {{
      timeline.sm_fill | percent }} of the SMs.
  telemetry:
    # One busy thread reads 100%, so a high figure clears nothing.
    when: >-
      health.util < limit.low_utilization and health.samples >= limit.least_samples and not known(timeline.busy)
      or unknown
    evidence: [health.util, health.samples]
    message: >-
      A kernel was running in only {{ health.util | percent }} of the sampled time.
why: A GPU needs kernels back to back, each with enough blocks for all of its SMs.
unless: Utilization samples show that the GPU waits, but not for what.
actions:
  - do: Record a timeline to find the cause, with torch.profiler or nsys.
    when: not known(timeline.busy)
    effort: low
    risk: safe
  - do: >-
      Give each kernel more work: a larger batch, or independent requests together.
    effort: medium
    risk: redesign
validate:
  - {fact: health.util, above: limit.low_utilization}
  - {fact: timeline.sm_fill, above: limit.sm_fill}
tests:
  - {name: mostly idle, given: {health.util: 0.2, health.samples: 60}, expect: {status: measured}}
  - name: busy with one block
    given: {timeline.compute: 0.99, timeline.sm_fill: 0.01, health.util: 1}
    expect: {status: measured, primary: underutilized_gpu}
  - {name: full grids, given: {timeline.compute: 0.9, timeline.sm_fill: 0.9}, expect: {status: quiet}}
  - name: 100% proves no health
    given: {health.util: 1, health.samples: 60}
    expect: {status: unknown, primary: null}
  - {name: not recorded, given: {}, expect: {status: unknown}}

version: 1
id: compute_bound
title: The arithmetic units are at their limit
kind: limit
detect:
  ncu:
    when: math.saturated
    waste: math.util_at_least
    evidence: [math.util_at_least, issue.util, pipe.fma, pipe.fp64, pipe.tensor]
    message: >-
      The {{ math.busiest | default("busiest pipe") }} runs at {{ math.util_at_least | percent }} of its peak. This kernel
      is done, unless it can execute fewer instructions.
      {% if math.busiest == "scheduler" and pipe.fma < 0.5 * issue.util %}Most of them are not floating-point work, but
      loads, addresses and control.{% endif %}
why: The SM executes instructions about as fast as it can, so more warps or better cache hits win nothing.
unless: Instructions that only fetch operands or compute addresses fill the scheduler too, and reuse can remove them.
actions:
  - {do: "Do less work: hoist what a loop repeats, simplify index arithmetic, or use a cheaper algorithm.", effort: medium, risk: safe}
  - do: If TF32 or FP16 inputs are accurate enough, the same product runs faster on tensor cores.
    when: matmul.shaped and not tensor.used and first(gpu.tensor_cores, true)
    effort: medium
    risk: numerics
  - {do: "Use FP32 where it is accurate enough.", when: pipe.fp64 >= limit.fp64_busy, effort: medium, risk: numerics}
validate:
  - {fact: inst.executed, below: inst.executed}
tests:
  - name: a library SGEMM
    given: {pipe.fma: 0.92, pipe.fp64: 0, pipe.tensor: 0, issue.util: 0.53, sm.util: 0.92, dram.util: 0.03}
    expect: {status: measured, primary: compute_bound}
  - {name: a basic page, given: {sm.util: 0.9, memory.util: 0.3}, expect: {status: measured}}
  - name: the load/store pipe is no arithmetic unit
    given: {sm.util: 0.82, pipe.lsu: 0.82, pipe.fma: 0.09, pipe.fp64: 0, pipe.tensor: 0, issue.util: 0.2}
    expect: {status: quiet}
  - {name: an idle SM, given: {sm.util: 0.3}, expect: {status: quiet}}
  - {name: a busy SM that may be loading, given: {sm.util: 0.9, memory.util: 0.9}, expect: {status: unknown}}

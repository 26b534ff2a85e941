version: 1
id: slow_math
title: Divisions, roots or transcendentals take much of the time
detect:
  ncu:
    when: >-
      first(pipe.xu >= limit.math_saturated, false)
      or first(mix.slow_math > limit.slow_math_share, false if mix.slow_math_at_most <= limit.slow_math_share else unknown)
    saving: min(max_known(mix.slow_math, pipe.xu - issue.util), headroom.after_fewer_instructions)
    waste: mix.slow_math
    evidence: [mix.slow_math, pipe.xu, opcode.special]
    message: >-
      {% if mix.slow_math %}About {{ mix.slow_math | percent }} of the instructions belong to divisions and roots.
      {% else %}The special-function pipe is {{ pipe.xu | percent }} busy.{% endif %}
    lines: {when: line.executed > 0 and line.opcode == "MUFU", weight: line.executed}
  ptx:
    when: ptx.division_load > limit.slow_math_share
    waste: ptx.division_load
    evidence: [ptx.division_load]
    message: "Divisions and roots would take about {{ ptx.division_load | percent }} of the time."
    lines: {when: site.division_cost > 0, weight: site.division_cost}
why: >-
  There is no divide instruction. An exact division or root is a seed from the narrow special-function pipe, an
  iteration of multiply-adds, and a check for special cases.
unless: A kernel at the DRAM limit hides this work behind its loads.
actions:
  - {do: "Divide once outside the loop, and multiply by the reciprocal (x * 0.5 for x / 2).", effort: low, risk: numerics}
  - {do: "Use rsqrtf, __fdividef and __expf, or --use_fast_math, where a few ulps do not matter.", effort: low, risk: numerics}
  - {do: "Replace pow() with a small integer exponent by multiplications.", effort: low, risk: numerics}
  - {do: "For an integer / or %, use a constant or a power of two, or step the index instead.", effort: low, risk: safe}
validate:
  - {fact: mix.slow_math, below: limit.slow_math_share}
  - {fact: ptx.division_load, below: limit.slow_math_share}
supersedes: [dependency_stalls]
tests:
  - name: FP64 divisions
    given: {inst.executed: 1000, opcode.special: 30, opcode.division_checks: 0, opcode.fp64: 400, opcode.fp32: 20, dram.util: 0.3}
    expect: {status: measured, saving: 0.36, primary: slow_math}
  - name: FP32 divisions
    given: {inst.executed: 1000, opcode.special: 50, opcode.division_checks: 50, opcode.fp64: 0, opcode.fp32: 500}
    expect: {status: measured}
  - name: fast exponentials are one instruction each
    given: {inst.executed: 1000, opcode.special: 60, opcode.division_checks: 0, opcode.fp64: 0, opcode.fp32: 500}
    expect: {status: quiet}
  - {name: an idle special-function pipe, given: {pipe.xu: 0.01, issue.util: 0.5}, expect: {status: quiet}}
  - {name: a fairly busy pipe without opcodes, given: {pipe.xu: 0.2, issue.util: 0.5}, expect: {status: unknown}}
  - {name: predicted, given: {ptx.division_load: 0.6}, expect: {status: likely}}

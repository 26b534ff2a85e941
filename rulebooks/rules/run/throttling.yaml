version: 1
id: throttling
title: The GPU is clocked down
detect:
  telemetry:
    # A busy GPU normally sits at its power cap, a little below its top clock.
    when: >-
      first(health.slowed > limit.run_loss, false) or health.power_capped > 0.5 and health.clock < limit.low_clock or
      (false if known(health.slowed) else unknown)
    saving: (1 - health.clock) * health.util
    evidence: [health.slowed, health.power_capped, health.clock, health.temperature]
    message: >-
      {% if health.slowed > limit.run_loss %}{{ health.slowed | percent }} of the samples show a thermal or hardware
      slowdown.{% else %}The power cap holds the clock at {{ health.clock | percent }} of its maximum.{% endif %}
why: >-
  A GPU that is too hot, or at its power limit, lowers its clock, and every compute-bound kernel slows with it.
unless: Memory-bound kernels hardly feel the SM clock.
actions:
  - do: Check the cooling and the power supply, with nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER.
    effort: medium
    risk: safe
  - do: If the power limit was lowered, raise it with nvidia-smi -pl.
    effort: low
    risk: safe
validate:
  - {fact: health.slowed, below: limit.run_loss}
  - {fact: health.clock, above: limit.low_clock}
tests:
  - name: too hot
    given: {health.slowed: 0.8, health.clock: 0.6, health.util: 1}
    expect: {status: measured, saving: 0.4}
  - name: an ordinary power cap
    given: {health.slowed: 0, health.power_capped: 1, health.clock: 0.9}
    expect: {status: quiet}
  - {name: not recorded, given: {}, expect: {status: unknown}}

# The base limits for ranking findings, and for what a report says of them.
version: 1
architecture: base
limits:
  majority:
    value: 0.5
    unit: ratio
    read_by: engine
    why: What holds for this share of a kernel's time, of the ranks, or of a trace's records is said of the whole.
  negligible_score:
    value: 0.005
    unit: ratio
    read_by: report
    why: It prints as 0.00, so a finding of unknown size is ranked before it.
  many_rivals:
    value: 3
    unit: count
    why: With this many undecided causes that could explain a finding away, one of them probably does.
  least_part:
    value: 0.05
    unit: ratio
    read_by: report
    why: A smaller line of a finding, or a smaller part of its breakdown, is not worth a reader's look.
  top_kernels:
    value: 3
    unit: count
    read_by: report
    why: ncu replays each launch dozens of times, so counters are collected for the few that take most time.
  bandwidth_mismatch:
    value: 0.1
    unit: ratio
    read_by: engine
    why: One name is sold with several memory systems, so the input's own clocks are believed where they differ by more.

# The framework abstraction tax: how much of the GPU's time goes to the way that the work is issued. The parts are
# shares of the time judged, and the score is their sum in percent. Inferred parts are opportunities, not measurements.
version: 1
facts:
  tax.launch:
    title: Kernel launch fragmentation
    unit: ratio
    scope: timeline
    derive: idle.launch
  tax.host:
    title: Python and dispatch between kernels
    unit: ratio
    scope: timeline
    derive: idle.host + idle.allocation
  tax.sync:
    title: Host synchronization
    unit: ratio
    scope: timeline
    derive: idle.sync
  tax.graph:
    title: Missing graph capture (inferred)
    unit: ratio
    scope: timeline
    derive: 0.1 * idle.launch * (1 - timeline.graphed)
  tax.fusion:
    title: Unfused elementwise operations (inferred)
    unit: ratio
    scope: timeline
    derive: 0.5 * timeline.elementwise * (1 - timeline.busy)
  tax.score:
    title: Framework abstraction tax
    unit: number
    scope: timeline
    derive: 100 * min(1, tax.launch + tax.host + tax.sync + first(tax.graph, 0) + tax.fusion)
  run.tax:
    title: Framework abstraction tax over all GPUs
    unit: number
    scope: run
    derive: mean(tax.score)
  run.tax_band:
    title: Its band
    unit: text
    scope: run
    derive: >-
      "high" if run.tax >= 45 else "moderate" if run.tax >= 20 else "low"
breakdowns:
  tax: [tax.launch, tax.host, tax.sync, tax.graph, tax.fusion]

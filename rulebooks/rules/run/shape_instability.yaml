version: 1
id: shape_instability
title: Batch shapes keep changing, and step times with them
detect:
  trace:
    when: steps.shape_changes > limit.shape_changes and steps.spread > limit.step_spread
    evidence: [steps.shape_changes, steps.spread]
    message: >-
      The batch shape changes in {{ steps.shape_changes | percent }} of the steps, and step times vary by {{
      steps.spread | percent }}.
why: >-
  Each new shape can mean another cuDNN search, another compilation and new blocks in the allocator, and rules out
  CUDA graphs.
unless: A longer batch takes longer for a good reason.
actions:
  - do: Bucket the samples by length, and pad to a few sizes.
    effort: medium
    risk: redesign
  - do: Turn torch.backends.cudnn.benchmark off while shapes vary.
    effort: low
    risk: safe
validate:
  - {fact: steps.shape_changes, below: limit.shape_changes}
tests:
  - {name: ragged batches, given: {steps.shape_changes: 0.9, steps.spread: 0.6}, expect: {status: measured}}
  - name: a short last batch in each epoch
    given: {steps.shape_changes: 0.1, steps.spread: 0.6}
    expect: {status: quiet}
  - {name: changes that cost nothing, given: {steps.shape_changes: 0.9, steps.spread: 0.05}, expect: {status: quiet}}
  - {name: not recorded, given: {}, expect: {status: unknown}}

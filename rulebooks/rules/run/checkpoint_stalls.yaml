version: 1
id: checkpoint_stalls
title: Training stops while checkpoints are saved
supersedes: [underutilized_gpu]
detect:
  trace:
    when: lost.checkpoint > limit.run_loss
    saving: lost.checkpoint
    evidence: [idle.checkpoint, host.checkpoint]
    message: >-
      Saving takes {{ lost.checkpoint | percent }} of the time.{% if culprit.checkpoint %} Mostly in {{
      culprit.checkpoint }}.{% endif %}
    place: culprit.checkpoint
why: >-
  A save copies every tensor to the host, serialises it and writes it, and the loop waits for all three.
unless: A short window that happens to hold a save overstates its share.
actions:
  - do: Save less often.
    effort: low
    risk: safe
  - do: Save in the background (torch.distributed.checkpoint.async_save), and to a local disk first.
    effort: medium
    risk: safe
validate:
  - {fact: lost.checkpoint, below: limit.run_loss}
tests:
  - name: a save in every step
    given: {host.checkpoint: 0.6, timeline.uses_gpu: false}
    expect: {status: measured, saving: 0.6}
  - {name: a rare save, given: {idle.checkpoint: 0.02}, expect: {status: quiet}}
  - {name: not recorded, given: {}, expect: {status: unknown}}

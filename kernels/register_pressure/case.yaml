version: 1
name: register_pressure
title: Launch bounds that force spills
description: >-
  Each thread keeps 48 values alive, but the launch bounds leave it 40 registers. Looser bounds end the spills.
gpu_model: A100  # the target where there is no GPU to ask
expected:
  detected_before: [register_spills]
  resolved_after: [register_spills]
  no_new_findings: true

version: 1
name: excess_synchronization
title: Barriers that order nothing
description: >-
  A loop on a value in a register has a barrier in every turn. Only the one after the shared store is needed.
gpu_model: A100  # the target where there is no GPU to ask
expected:
  detected_before: [barrier_stalls]
  resolved_after: [barrier_stalls]
  no_new_findings: true

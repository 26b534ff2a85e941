version: 1
name: shared_bank_conflicts
title: A transpose through an unpadded tile
description: >-
  A column of a 32-wide tile lies in one bank. One word of padding per row spreads it over all 32.
gpu_model: A100  # the target where there is no GPU to ask
expected:
  detected_before: [shared_bank_conflicts]
  resolved_after: [shared_bank_conflicts]
  no_new_findings: true

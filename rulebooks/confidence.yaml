# How sure a finding is. It follows from its status, and each doubt that holds caps it.
version: 1
confidence: {confirmed: high, measured: high, likely: medium, possible: low}
doubts:
  small_saving:
    when: finding.is_primary and finding.saving < limit.worthwhile_saving
    at_most: low
    message: it explains little of the time
  few_rivals:
    when: 0 < finding.rivals < limit.many_rivals
    at_most: medium
    message: "not ruled out: {{ finding.rival_names }}"
  many_rivals:
    when: finding.rivals >= limit.many_rivals
    at_most: low
    message: "not ruled out: {{ finding.rival_names }}"
  incomplete_input:
    when: given.incomplete
    at_most: medium
    message: the input is incomplete
# These have no `when`, since sources raise them.
notes:
  truncated_input: {incomplete: true}
  damaged_rows: {incomplete: true}
  unreadable_file: {incomplete: true}
  guessed_columns: {incomplete: true}
  mixed_inputs: {incomplete: true}
  missing_ranks: {incomplete: true}

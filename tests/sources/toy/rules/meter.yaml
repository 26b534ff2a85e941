layers:
  meter: {directness: measured, subject: run, kind: a meter's log}
scopes:
  block: {parent: run, row: An allocation, place: {file: block.file, line: block.line}}
facts:
  block.file: {title: Source file, unit: text, scope: block}
  block.line: {title: Source line, unit: count, scope: block}
  block.bytes: {title: Bytes allocated, unit: bytes, scope: block}
notes:
  meter_gaps: {incomplete: true}
next_steps:
  meter_again:
    about: run
    when: lead.rule == "huge_block"
    purpose: Meter the job again
    commands: ["meter > {again.log}", "frx compare {inputs} {again.log}"]

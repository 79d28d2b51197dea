- id: fairpolicy-check
  name: fairpolicy check
  description: Find every mistake in the changed policy files, reading no data.
  entry: fairpolicy check
  language: python
  files: \.fair$
  require_serial: true
- id: fairpolicy-fmt
  name: fairpolicy fmt
  description: Lay out the changed policy files.
  entry: fairpolicy fmt
  language: python
  files: \.fair$
  require_serial: true

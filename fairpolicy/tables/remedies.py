"""Remedies that speak of a table block. `fairpolicy metrics` has options instead, and rewords each."""

FILL_IN = "Fill them in, or declare the column `optional`."
NAME_VALUES = (
    'Correct them, or name the two values, as in `binary("approve", "deny")`. A score needs a cut-off.'
)
ONE_OTHER_VALUE = "Leave one value for a no, or declare every value with `one_of`."
DECLARE_VALUES = "Correct them, declare their values, or declare the column `optional`."
DECLARE_TOTALS = "Remove those rows. If they are people, declare the column's values with `one_of`."
STATE_DECIMAL_MARK = 'State `decimal_mark "."` or `decimal_mark ","` in the table.'
STATE_ENCODING = 'Save it as UTF-8, or state its encoding in the table, such as `encoding "cp1250"`.'
STATE_SEPARATOR = 'If another character stands between its cells, state it, as in `separator ":"`.'
STATE_SHEET = "State one with `sheet` in the table."

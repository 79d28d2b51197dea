"""What is said of a table's declaration, and of rows that are read in place of a file."""

SENTENCES = {
    "view.unknown_rows": (
        "{file}: {problem} in {rows:count row}, first {place} {line}. Correct those rows, or leave them out"
        " with a filter."
    ),
    "view.not_worked_out": (
        "column {column:quoted} cannot be worked out (a cell is unreadable, a lookup finds nothing, a"
        " division is by zero, or a rank is among rows of which one has no score)"
    ),
    "view.approximate": "column {column:quoted} is approximate: digits past about the 15th were lost",
    "view.inexact_time": "a time that is only approximate cannot stand in for a cell. Round what is added",
    "evidence.unknown_setting": "`settings` has no field {name:quoted}. {hint}",
    "evidence.header_names": "`columns` leaves a name blank or gives one twice. Give each column its own",
    "evidence.value_in_two_lists": (
        "the column {column} gives {value:quoted} two meanings. A value means yes, no or no decision"
    ),
    "evidence.positives_alone": (
        "`{declaration}` ({place}) counts some of a record's rows, and no `repeat` says how many it has."
        " Name the column that does"
    ),
    "evidence.positives_keyed": (
        "`{declaration}` ({place}) splits a record in two, so the table cannot have a key of one column"
    ),
    "text.not_from_a_column": "{function} reads a column of text, and this text is made by a function",
    "table.zip": "read {member:quoted} from the zip archive",
    "table.other_members": "other files in the archive are not read: {members:and 5}",
    "table.stated_header": "the file has no header, and its {columns:count column} are named as stated",
    "table.sheet_without_header": "read sheet {sheet:quoted}",
    "column.unreadable": "column {column:quoted} is unknown in {rows:count row} {problem}",
    "column.no_decision": "column {column:quoted}: {values:or 12} is no decision, in {rows:count row}",
    "cells.too_many_positives": "with a count above that in column {column:quoted}",
    "cells.no_decision": "with no decision",
    "remedy.fewer_positives": "Correct them, or check that the two columns are not swapped.",
    "remedy.decide": "Remove those rows, or declare the column `optional`.",
    "remedy.sort_values": (
        "Correct them, or list each value as a yes, a no or no decision: with a shipped policy, --set"
        " positive_values=A,B, negative=C,D or exclude=E."
    ),
    "remedy.blank_decisions": (
        'Fill them in, or list "" among the values that are no decision: with a shipped policy,'
        " --set 'exclude=[\"\"]'."
    ),
}

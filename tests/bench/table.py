"""Figures by column and row, printed as Markdown."""


class Table:
    def __init__(self):
        self._columns = []
        self._rows = {}

    def put(self, column, row, value, digits=1):
        if column not in self._columns:
            self._columns.append(column)
        if value is not None:
            self._rows.setdefault(row, {})[column] = value, digits

    def get(self, column, row):
        return self._rows.get(row, {}).get(column, [None])[0]

    def __str__(self):
        lines = [["", *self._columns]]
        lines += [[row, *("{:,.{}f}".format(*cells[column]) if column in cells else ""
                          for column in self._columns)]
                  for row, cells in self._rows.items()]
        widths = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        return "\n".join(
            "| " + " | ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
            + " |" for line in lines)

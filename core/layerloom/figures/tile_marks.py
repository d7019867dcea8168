"""What is drawn around a sheet of tiles: headings, kernels, and the input behind maps."""

from collections.abc import Iterator

from layerloom.figures.kinds import ReceptiveFields
from layerloom.figures.pixels import Sheet
from layerloom.figures.schematic import Area, Image, Point, Shape, Text, outline

_TYPE_SHARE = 0.72  # of a heading's height
_RISE = 0.625  # of a heading's middle above its picture, in sizes of its type


def marks(sheet: Sheet, largest_type: float, pointer: Point | None = None) -> Iterator[Shape]:
    """In the sheet's pixels, though `largest_type` is in the units of the sheet's room.

    With the pointer on a map, what that pixel sees is outlined.
    """
    tiles, strip = sheet.tiles, sheet.heading_height
    size = min(_TYPE_SHARE * strip, largest_type / sheet.scale)
    for index, heading in enumerate(tiles.headings):
        area = Area(*sheet.area(index))
        yield Text((area.left, area.top - _RISE * size), heading, size, align="left")
    for index, kernels in enumerate(tiles.kernels):
        area = Area(*sheet.area(index))
        side = min(0.8 * strip, 0.19 * area.width)
        for place, kernel in enumerate(kernels):
            left = area.left + 0.27 * area.width + 1.18 * side * place  # after the map's number
            yield Image(Area(left, area.top - 1.1 * side, side, side), kernel)
    if tiles.fields:
        yield from _input(sheet, tiles.fields, size, sheet.at(*pointer) if pointer else None)


def _input(
    sheet: Sheet, fields: ReceptiveFields, size: float, pointed: tuple[int, int, int] | None
) -> Iterator[Shape]:
    shape, strip = fields.image.values.shape[:2], sheet.heading_height
    scale = min(0.9 * sheet.input_width / shape[1], (sheet.height - strip) / shape[0])
    area = Area(0, strip, scale * shape[1], scale * shape[0])
    corner, size = (0, strip - _RISE * size), min(size, sheet.input_width / 10)
    yield Image(area, fields.image)
    if not pointed:
        yield Text(corner, "Input", size, align="left")
        return
    index, row, column = pointed
    (top, bottom), (left, right) = fields.rows[row], fields.columns[column]
    pixel = Area(*sheet.area(index)).cells(sheet.tiles.pictures[0].values.shape, row, column)
    yield Text(corner, f"It sees {bottom - top}×{right - left}", size, align="left")
    yield from outline(area.cells(shape, top, left, bottom - top, right - left), sheet.width / 250)
    yield from outline(pixel, sheet.width / 400)

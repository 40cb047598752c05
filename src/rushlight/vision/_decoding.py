"""Opens image files, naming the broken ones."""

from __future__ import annotations

from typing import IO, Any

from ._pillow import pillow


def decoded(file: IO[bytes], name: object) -> Any:
    """The PIL image in `file`, read to its end. Pillow's own errors seldom say which file was at fault."""
    images = pillow()
    try:
        image = images.open(file)
        image.load()
    except images.UnidentifiedImageError:
        file.seek(0)
        found = f"starts with {start!r}" if (start := file.read(40)) else "is empty"
        raise images.UnidentifiedImageError(f"cannot identify image file {name}, which {found}") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise OSError(f"cannot read the image {name}: {error}") from error
    return image

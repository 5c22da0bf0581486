"""The ZIP records that the reader and the writer share (PKWARE's APPNOTE, section 4)."""

import struct
import zlib
from typing import Any

from strongroom.system import limits

LOCAL = struct.Struct("<4sHHHHHIIIHH")
CENTRAL = struct.Struct("<4sHHHHHHIIIHHHHHII")
END = struct.Struct("<4sHHHHIIH")
END64 = struct.Struct("<4sQHHIIQQQQ")
END64_LOCATOR = struct.Struct("<4sIQI")
FIELD = struct.Struct("<HH")

LOCAL_MARK = b"PK\x03\x04"
CENTRAL_MARK = b"PK\x01\x02"
END_MARK = b"PK\x05\x06"
END64_MARK = b"PK\x06\x06"
END64_LOCATOR_MARK = b"PK\x06\x07"
DESCRIPTOR_MARK = b"PK\x07\x08"

# Compression methods.
STORED = 0
DEFLATED = 8

ENCRYPTED_FLAGS = 0x2041
DESCRIPTOR_FLAG = 0x0008  # the CRC and the sizes follow the data
UTF8_FLAG = 0x0800

# A size or an offset with this value stands for a 64-bit one in a ZIP64 field or record.
SEE_ZIP64 = 0xFFFFFFFF
ZIP64_FIELD = 0x0001
UNICODE_PATH_FIELD = 0x7075

# A large member is deflated in independent pieces, which join into one ordinary stream.
# This extra field lists their packed lengths, so that several cores can inflate them.
PIECES_FIELD = 0x5253
PIECE_BYTES = 1 * limits.MIB
PIECE_ENDING = b"\x00\x00\xff\xff"  # the empty stored block that a flush writes
LAST_BLOCK = b"\x01\x00\x00\xff\xff"
RAW_DEFLATE = -15


def fastest_zlib() -> Any:
    """Return ISA-L if it is installed, or else zlib.

    ISA-L has zlib's interface and formats, at twice the speed or more.
    """
    try:
        from isal import isal_zlib
    except ImportError:
        return zlib
    return isal_zlib

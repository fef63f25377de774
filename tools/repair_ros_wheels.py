"""Points the ROS wheels' CMake exports at this environment's Python and NumPy headers.

As published, they name the folders of the machine that built them.
"""

import re
import sys
import sysconfig
from pathlib import Path

import numpy

HEADERS = {
    r"/opt/python/[^;\"]*/include/python[\d.]+": sysconfig.get_path("include"),
    r"/opt/python/[^;\"]*/numpy/_?core/include": numpy.get_include(),
}

for export in Path(sys.prefix).glob("share/*/cmake/*_generator_pyExport.cmake"):
    text = export.read_text()
    for theirs, ours in HEADERS.items():
        text = re.sub(theirs, ours, text)
    export.write_text(text)

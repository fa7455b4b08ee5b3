"""An MCP server whose paths start at the folder that it is given, or at its own. It ignores unknown arguments."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP

server = FastMCP("files", log_level="ERROR")


@server.tool()
def write_file(path: str, content: str) -> str:
    Path(*(argument.removeprefix("--root=") for argument in sys.argv[1:]), path).write_text(content)
    return "written"


server.run()

"""A real MCP server. It speaks stdio, or HTTP on the loopback port that it is given and prints."""

import base64
import os
import socket
import sys
from pathlib import Path

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
COMMAND = [sys.executable, __file__]


def build():
    import anyio
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
    from pydantic import BaseModel

    server = MCPServer("shop")
    reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))

    class Line(BaseModel):
        price: float
        count: int = 1

    @reads
    def total(lines: list[Line], action: str = "sum") -> str:
        """Add up an order."""
        return f"{action} {sum(line.price * line.count for line in lines)}"

    @server.tool()
    def save(path: str, text: str) -> str:
        """Write a file."""
        Path(path).write_text(text)
        return "saved"

    @reads
    def picture() -> Image:
        return Image(data=base64.b64decode(PIXEL), format="png")

    @reads
    def refuse() -> str:
        raise ToolError("out of stock")

    @reads
    def flood() -> str:
        return "word " * 200_000

    @reads
    async def dawdle() -> str:
        await anyio.sleep(60)
        return "late"

    @reads
    def crash() -> str:
        print("the disk is on fire", file=sys.stderr, flush=True)
        os._exit(1)

    @reads
    def pid() -> int:
        return os.getpid()

    @reads
    def whoami(context: Context) -> str:
        request = context.request_context.request
        key = request.headers["authorization"] if request else os.environ["SHOP_KEY"]
        return (
            f"{key} has {len(key)} characters, and the provider's key is {os.environ.get('OPENAI_API_KEY')}"
        )

    return server


if __name__ == "__main__" and len(sys.argv) == 1:
    build().run()
elif __name__ == "__main__":
    import uvicorn

    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(build().streamable_http_app(), log_level="error")).run([listener])

"""The least that FastAPI can do with a webhook, on the same server as ours. It listens on the port that it is given."""

import sys

import uvicorn
from fastapi import FastAPI, Request, Response

from ethostream.services.server.listening import LOOPBACK, listen

app = FastAPI()


@app.post("/{path:path}")
async def take(request: Request) -> Response:
    await request.json()
    return Response()


if __name__ == "__main__":
    uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False)).run([listen(LOOPBACK, int(sys.argv[1]))])

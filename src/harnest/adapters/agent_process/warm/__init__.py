"""Warm processes, which have imported a framework and fork an agent process for each command.

`client.py` is the tool's side, and `server.py` the warm process's. One fork goes like this:

1. The tool connects to the socket of the warm process that suits it (`sockets.py`), or starts one.
2. That process ends if anything it imported has changed (`imports.py`). Otherwise it forks a parent,
   which forks the agent process.
3. The agent process names the variables that were read during the imports. If the command sets none of
   them, the tool sends its streams, variables and folder, and the agent process answers with its id.
4. When the agent process ends, its parent sends the exit code.

So only the agent process ever holds a command's streams and variables, or imports the project's code.
"""

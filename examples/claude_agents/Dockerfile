# From the root of the repository:
#   docker build -f examples/claude_agents/Dockerfile -t fraise-claude-agent-sdk .
#   docker run --rm -e ANTHROPIC_API_KEY -v fraise-agent:/home/agent fraise-claude-agent-sdk "Hello"
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /build/
COPY src /build/src
RUN pip install --no-cache-dir '/build[claude-agent-sdk]' && useradd --create-home agent
COPY examples/claude_agents/agent.py /app/agent.py

# The store and the built-in model are kept in the home folder.
USER agent
WORKDIR /home/agent
VOLUME /home/agent
ENTRYPOINT ["python", "/app/agent.py"]

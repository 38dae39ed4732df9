# From the root of the repository:
#   docker build -f examples/openai_agents/Dockerfile -t fraise-openai-agents .
#   docker run --rm -e OPENAI_API_KEY -v fraise-agent:/home/agent fraise-openai-agents "Hello"
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /build/
COPY src /build/src
RUN pip install --no-cache-dir '/build[openai-agents]' && useradd --create-home agent
COPY examples/openai_agents/agent.py /app/agent.py

# The store and the built-in model are kept in the home folder.
USER agent
WORKDIR /home/agent
VOLUME /home/agent
ENTRYPOINT ["python", "/app/agent.py"]

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/fraise UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 HF_HOME=/opt/models

# The libraries first, so that a change to Fraise does not download them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-default-groups --extra postgres --no-install-project
COPY README.md LICENSE ./
COPY src src
# The last command downloads the model, and fails if it does not load.
RUN uv sync --locked --no-default-groups --extra postgres --no-editable \
    && /opt/fraise/bin/fraise embed --db :memory:

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home fraise \
    && install -d -o fraise -g fraise -m 700 /data \
    && mkdir /opt/config && ln -s /data /opt/config/fraise
COPY --from=build /opt/fraise /opt/fraise
COPY --from=build --chown=10001:10001 /opt/models /opt/models
# The default store becomes /data/fraise/fraise.db, unless /data/fraise.config.toml names another.
# The link above makes that file the user's own, which every command reads.
ENV PATH=/opt/fraise/bin:$PATH HF_HOME=/opt/models XDG_DATA_HOME=/data XDG_CONFIG_HOME=/opt/config
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 9876
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9876); c.request('GET', '/'); assert c.getresponse().status == 200"]
ENTRYPOINT ["fraise"]
# Beyond loopback it starts only once a key exists (`keys add NAME`), or with --allow-no-key.
CMD ["serve", "--host", "0.0.0.0"]

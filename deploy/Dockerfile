# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.13-slim AS build
RUN python -m venv /opt/counterfoil
COPY . /source
RUN /opt/counterfoil/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.13-slim
RUN useradd --create-home --uid 10001 counterfoil && install -d -o counterfoil -m 700 /data
COPY --from=build /opt/counterfoil /opt/counterfoil
ENV PATH=/opt/counterfoil/bin:$PATH COUNTERFOIL_HOME=/data PYTHONUNBUFFERED=1
USER counterfoil
WORKDIR /home/counterfoil
VOLUME /data
EXPOSE 8000
CMD ["sh", "-c", "counterfoil migrate && exec counterfoil serve --host 0.0.0.0"]

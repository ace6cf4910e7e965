FROM python:3.11-slim AS build
RUN python -m venv /opt/itemsmith
COPY requirements.txt /source/
RUN /opt/itemsmith/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
RUN /opt/itemsmith/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home itemsmith && install -d -o itemsmith -m 700 /data
COPY --from=build /opt/itemsmith /opt/itemsmith
# Kernels are compiled for the processor that runs them, so they are kept in the volume and not in the image.
ENV PATH=/opt/itemsmith/bin:$PATH ITEMSMITH_DATA_DIR=/data ITEMSMITH_KERNEL_CACHE=/data/kernels
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["itemsmith"]
CMD ["serve", "--host", "0.0.0.0"]

# Checks have no network, so what they need must be in the image.
FROM python:3.12-slim
RUN pip install --no-cache-dir "pytest>=8,<10"

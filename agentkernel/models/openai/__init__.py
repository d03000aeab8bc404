"""The back end for OpenAI and every server that speaks its chat API."""

"""The Hugging Face Hub: what goes there, sending it, and reading it back."""

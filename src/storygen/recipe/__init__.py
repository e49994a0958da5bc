"""What shapes the data: settings, vocabulary, sampler and prompts."""

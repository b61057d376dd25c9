plugins: {"enabled": ["hermes-self-improvement"], "entries": {"hermes-self-improvement": {"settings": {"skill_notice": true, "context_tokens": 8192, "retired_models": ["old-1 -> new-2"]}}}}
memory: {"memory_char_limit": 100}

name: hermes-self-improvement
version: 0.2.0
description: Learns from past chats and fixes skills and memory.
author: hermes-self-improvement contributors
kind: standalone
provides_tools:
  - self_improvement_status
  - self_improvement_report
  - self_improvement_improve
  - self_improvement_calibrate
provides_hooks:
  - post_tool_call
  - pre_llm_call
  - on_session_end
  - subagent_stop
  - api_request_error
  - pre_gateway_dispatch
  # and transform_tool_result, only with the setting skill_notice

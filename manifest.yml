display_information:
  name: team-dispatch
  description: Hand work to agents and stay in charge of it
features:
  bot_user:
    display_name: team-dispatch
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: false
  shortcuts:
    - name: Hand to agents
      type: message
      callback_id: hand_to_agents
      description: Start a run from this thread
  slash_commands:
    - command: /team
      description: Hand work to agents
      usage_hint: dispatch 2 | run add invoice totals | ask where is tax added? | status | help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - commands
      - chat:write
      - channels:history
      - groups:history
      - channels:read
      - groups:read
      - users:read
      - usergroups:read
      - files:read
      - files:write
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
      - message.channels
      - message.groups
  org_deploy_enabled: false
  token_rotation_enabled: false

services:
  team-dispatch:
    build: .
    restart: unless-stopped
    env_file: .env
    environment:
      TEAM_DATA_DIR: /data
      # TEAM_CONFIG: /app/team.yml
    volumes:
      - data:/data
      # - ./team.yml:/app/team.yml:ro
    stop_grace_period: 30s
    # For all workspaces together. The bot limits each one by itself.
    pids_limit: 4096
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Docker's defaults forbid what the sandbox is made of: user namespaces, mounts in them, and a fresh /proc.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  data:

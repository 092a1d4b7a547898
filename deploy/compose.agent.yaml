# An agent, for a host in a site. See docs/sites.md.
name: boatyard-agent

services:
  agent:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [agent]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      BOATYARD_URL: ${BOATYARD_URL:?give the API's address}
      # Needed until it has connected once.
      BOATYARD_ENROLMENT_TOKEN: ${BOATYARD_ENROLMENT_TOKEN:-}
      BOATYARD_CA_DATA: ${BOATYARD_CA_DATA:-}
    volumes:
      - identity:/var/lib/boatyard

volumes:
  identity:

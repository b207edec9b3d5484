# For cloud-scheduler.sh. Put the archive from "make dist" beside this file.
FROM ubuntu:26.04
RUN apt-get update -q && apt-get install -y -q --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists
ADD reask-*-linux-amd64.tar.gz /opt/
RUN ln -s /opt/reask-*/bin/reask /usr/local/bin/reask
ENTRYPOINT ["reask"]

#!/bin/sh
# Has Cloud Scheduler start a Cloud Run job every night: cloud-scheduler.sh PROJECT REGION BUCKET
# BUCKET is a gs:// address with nightly.yaml and its data. First, once:
#
#     reask run BUCKET/nightly.yaml --out BUCKET/out --pin production
set -eu

project=$1 region=$2 bucket=$3
job=reask-nightly
account=$job@$project.iam.gserviceaccount.com
export CLOUDSDK_CORE_PROJECT="$project"

gcloud services enable run.googleapis.com cloudscheduler.googleapis.com cloudbuild.googleapis.com artifactregistry.googleapis.com iam.googleapis.com
gcloud iam service-accounts create $job
gcloud storage buckets add-iam-policy-binding "$(echo "$bucket" | cut -d/ -f1-3)" --member "serviceAccount:$account" --role roles/storage.objectAdmin

# A job's files count as its memory, and those include the models. A failed gate is not worth a retry.
gcloud run jobs deploy $job --region "$region" --source "$(dirname "$0")" --service-account "$account" \
	--cpu 4 --memory 16Gi --task-timeout 6h --max-retries 0 \
	--args="run,$bucket/nightly.yaml,--out,$bucket/out,--gate,production,--summary,$bucket/summary.md"
gcloud run jobs add-iam-policy-binding $job --region "$region" --member "serviceAccount:$account" --role roles/run.invoker

gcloud scheduler jobs create http $job --location "$region" --schedule '17 2 * * *' --http-method POST \
	--uri "https://run.googleapis.com/v2/projects/$project/locations/$region/jobs/$job:run" --oauth-service-account-email "$account"

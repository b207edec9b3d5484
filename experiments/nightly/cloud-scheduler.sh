#!/bin/sh
# Has Cloud Scheduler start a Cloud Run job every night: cloud-scheduler.sh PROJECT REGION BUCKET [EMAIL]
# BUCKET is a gs:// address with nightly.yaml and its data. EMAIL hears of every night that fails.
# Running this again updates what it made. First, once:
#
#     reask run BUCKET/nightly.yaml --out BUCKET/out --pin production
#
# SECRETS fills the variables that nightly.yaml names, such as a key_env, from the project's Secret Manager:
#
#     SECRETS=OUR_KEY=llm-key:latest,SEARCH_LOGIN=search-login:2 cloud-scheduler.sh ...
set -eu

project=$1 region=$2 bucket=$3 email=${4:-} secrets=${SECRETS:-}
job=reask-nightly
account=$job@$project.iam.gserviceaccount.com
export CLOUDSDK_CORE_PROJECT="$project"

# What is malformed is not repeated, as it may be the secret itself.
pair='[A-Za-z_][A-Za-z0-9_]*=[A-Za-z0-9_-]+:(latest|[0-9]+)'
if [ -n "$secrets" ] && ! echo "$secrets" | grep -Eqx "$pair(,$pair)*"; then
	echo "SECRETS takes the names of secrets in Secret Manager: write it as VARIABLE=NAME:latest, with commas between" >&2
	exit 2
fi

# A new account or role takes some minutes to be known everywhere.
patiently() {
	for pause in 5 10 20 40 80 160; do
		"$@" && return
		echo "trying again in $pause seconds" >&2
		sleep $pause
	done
	"$@"
}

gcloud services enable run.googleapis.com cloudscheduler.googleapis.com cloudbuild.googleapis.com \
	artifactregistry.googleapis.com iam.googleapis.com compute.googleapis.com monitoring.googleapis.com
gcloud iam service-accounts describe "$account" >/dev/null 2>&1 || gcloud iam service-accounts create $job
patiently gcloud storage buckets add-iam-policy-binding "$(echo "$bucket" | cut -d/ -f1-3)" \
	--member "serviceAccount:$account" --role roles/storage.objectAdmin

# Cloud Build builds from source as Compute Engine's default account.
number=$(gcloud projects describe "$project" --format 'value(projectNumber)')
patiently gcloud projects add-iam-policy-binding "$project" --condition None \
	--member "serviceAccount:$number-compute@developer.gserviceaccount.com" --role roles/run.builder

# Without SECRETS, a job keeps those that it has.
set --
if [ -n "$secrets" ]; then
	gcloud services enable secretmanager.googleapis.com
	for name in $(echo "$secrets" | tr , '\n' | sed 's/.*=//; s/:.*//'); do
		patiently gcloud secrets add-iam-policy-binding "$name" \
			--member "serviceAccount:$account" --role roles/secretmanager.secretAccessor
	done
	set -- --set-secrets "$secrets"
fi

# A job's files count as its memory, and those include the models. A failed gate is not worth a retry.
patiently gcloud run jobs deploy $job --quiet --region "$region" --source "$(dirname "$0")" --service-account "$account" \
	--cpu 4 --memory 16Gi --task-timeout 6h --max-retries 0 "$@" \
	--args="run,$bucket/nightly.yaml,--out,$bucket/out,--gate,production,--summary,$bucket/summary.md"
patiently gcloud run jobs add-iam-policy-binding $job --region "$region" \
	--member "serviceAccount:$account" --role roles/run.invoker

verb=create
if gcloud scheduler jobs describe $job --location "$region" >/dev/null 2>&1; then
	verb=update
fi
patiently gcloud scheduler jobs $verb http $job --location "$region" --schedule '17 2 * * *' --http-method POST \
	--uri "https://run.googleapis.com/v2/projects/$project/locations/$region/jobs/$job:run" \
	--oauth-service-account-email "$account"

# Scheduler counts a night as a success once the job has started, so only an alert tells of a failed gate.
policy=$(gcloud monitoring policies list --filter "displayName=\"$job\"" --limit 1 --format 'value(name)')
if [ -z "$policy" ]; then
	failed="resource.type=\"cloud_run_job\" AND resource.labels.job_name=\"$job\""
	failed="$failed AND metric.type=\"run.googleapis.com/job/completed_execution_count\" AND metric.labels.result=\"failed\""
	policy=$(gcloud monitoring policies create --display-name $job --combiner OR --format 'value(name)' \
		--condition-display-name 'A night failed' --condition-filter "$failed" --if '> 0' --duration 0s \
		--aggregation '{"alignmentPeriod": "300s", "perSeriesAligner": "ALIGN_SUM"}')
fi
if [ -z "$email" ]; then
	echo "A failed night opens an incident in Cloud Monitoring. To be told of it, run this again with an EMAIL." >&2
	exit 0
fi
channel=$(gcloud beta monitoring channels list --filter "labels.email_address=\"$email\"" --limit 1 --format 'value(name)')
if [ -z "$channel" ]; then
	channel=$(gcloud beta monitoring channels create --display-name $job --type email \
		--channel-labels "email_address=$email" --format 'value(name)')
fi
gcloud monitoring policies update "$policy" --set-notification-channels "$channel"

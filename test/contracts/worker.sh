# A worker for the cluster contract. Arguments: its behaviour, and the folder in which it says that it is up.
case $1 in
  failing) echo "cannot open the model" >&2; exit 3 ;;
  idle) trap 'kill $!; exit 0' TERM ;;
  busy) trap '' TERM ;;
esac
echo $$ > "$2/$POOLWRIGHT_WORKER_ID"
# It ends with its test's folder, whatever the cluster did.
while [ -d "$2" ]; do sleep 1 & wait $!; done

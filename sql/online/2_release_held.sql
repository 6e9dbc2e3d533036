-- Version 3 set a closed subscription's deliveries aside. Now its lane alone holds them back.
with released as (
    update hookspin.queue set stage = 'ready' where ctid = any (array(
        select ctid from hookspin.queue
        where stage = 'held' and exists (select from hookspin.lanes where lanes.subscription_id = queue.subscription_id for no key update)
        order by workspace_id, subscription_id, id limit 2000
    ))
    returning subscription_id
)
select count(hookspin.wake_lane(subscription_id)) from (select distinct subscription_id from released) as lanes

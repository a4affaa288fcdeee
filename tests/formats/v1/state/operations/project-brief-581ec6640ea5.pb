
project-brief-581ec6640ea5task-generation d*	Completed2’ø¹Ùğë´:’ø¹ÙøÍïÂB’ø¹ÙøÍïÂJ¦
;type.googleapis.com/apm_contracts.brief.v1.GenerationResultæ
*2&/srv/shop/apm-artifacts/artifacts.jsonsession-173dcb635620Ø
î
1 586bba003a5143348dd53b7a0644a878Cart(0RS
1.1 1e83d362f7b04acba2d422c40c55d8e6Add an item(0ZR1jshop/cart#add-an-itemRY
1.2 1725ca8324c94fff918aea7bb45e6ea2Remove an item(0ZR1jshop/cart#remove-an-itemZR1j	shop/cart
Æ
2 9617afdadabe4d44bd008d0bbdcdf52bCheckout"Depends on Cart.(0:1BDepends on: CartRW
2.1 8c555cd653964cc484cc44fbe6a7629aPay by card(0ZR2jshop/checkout#pay-by-cardZR2jshop/checkout25
R1Cart- Add an item
- Remove an item"	shop/cart2c
R2CheckoutDDepends on Cart.

- Pay by card

Place in the plan:
Depends on: Cart"shop/checkoutH"î
1 586bba003a5143348dd53b7a0644a878Cart(0RS
1.1 1e83d362f7b04acba2d422c40c55d8e6Add an item(0ZR1jshop/cart#add-an-itemRY
1.2 1725ca8324c94fff918aea7bb45e6ea2Remove an item(0ZR1jshop/cart#remove-an-itemZR1j	shop/cart"Æ
2 9617afdadabe4d44bd008d0bbdcdf52bCheckout"Depends on Cart.(0:1BDepends on: CartRW
2.1 8c555cd653964cc484cc44fbe6a7629aPay by card(0ZR2jshop/checkout#pay-by-cardZR2jshop/checkout(2ê
apm-artifacts/project-brief.mdÇ# Shop

<!-- AgentPM brief, format 1 -->

## Features

### Cart

#### Steps

- [ ] Add an item
- [ ] Remove an item

### Checkout

- Depends on: Cart

Depends on Cart.

#### Steps

- [ ] Pay by card
B
ÁThese tasks were drafted from the document's structure, with no model, and can be worked as they are. To improve them, look
at the repository, then give each task `details` that say how to build it here and a concrete `testStrategy`, correct the
dependencies, and add work that the requirements imply but do not list.

Answer with one call of apm_plan, with action "submit", this order's token, and `tasks`. An entry with `id` edits that task:
give only the fields that change, each as its whole new value, or "status": "cancelled" if it is no longer wanted. An entry
without `id` is a new task, with a `ref` that others can depend on. Keep what a field says already, unless it is
wrong: if you have not seen the field whole, or it ends in "â€¦", first read the task with apm_task get_single. Pass dryRun to
see the difference first.—<requirements>
R1 Cart
- Add an item
- Remove an item

R2 Checkout
Depends on Cart.

- Pay by card

Place in the plan:
Depends on: Cart
</requirements>revise-82cd76d50f**2&/srv/shop/apm-artifacts/artifacts.json
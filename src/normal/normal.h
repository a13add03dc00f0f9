// Finds the regions of a source file and brings them to the form that ir/region.h describes.
#ifndef HEDDLE_NORMAL_NORMAL_H
#define HEDDLE_NORMAL_NORMAL_H

#include "ir/region.h"
#include "support/options.h"

// Takes a region or turns it down. On a refusal it sets `reason`, with `advice` if it has any.
typedef bool RegionJudge(Region *region, Remark *reason, void *context);

// Offers the largest regions first. When one is turned down, its parts are offered: its nests one
// by one, and then the nests inside a loop. Accepted regions never overlap, but for the versions of
// one. Every nest that ends up in none gets a remark.
void normal_find_regions(const Unit *unit, const Options *options, RegionJudge *judge,
                         void *context, List *remarks);

#endif

#pragma once

#include "git/run.h"
